; Runs a program if its arrays are laid out as expected. In Python these checks cost more than
; most kernels on a few thousand elements.

; The start of numpy's public `PyArrayObject`, from the object's type on.
%array = type { ptr, ptr, i32, ptr, ptr, ptr, ptr, i32 }
;               type, data, rank, shape, strides, base, dtype, flags
%expected = type { ptr, ptr, i64, ptr, ptr, i64, i64 }
;                  type, dtype, rank, shape, strides, first byte and end from `data`
%header = type { ptr, ptr, i64, i64, i64, ptr }
;                program, a word that must not be 0, arrays in all, inputs, arrays to check, runner
%guard = type { %header, [0 x %expected] }

declare i32 @memcmp(ptr, ptr, i64)

define internal ptr @array(ptr %items, i64 %index) nounwind {
  %item = getelementptr ptr, ptr %items, i64 %index
  %object = load ptr, ptr %item
  %fields = getelementptr i8, ptr %object, i64 TYPE_OFFSET
  ret ptr %fields
}

define internal i1 @overlap(ptr %guard, ptr %items, i64 %a, i64 %b) nounwind {
  %a.first = call i64 @bound(ptr %guard, ptr %items, i64 %a, i64 5)
  %a.end = call i64 @bound(ptr %guard, ptr %items, i64 %a, i64 6)
  %b.first = call i64 @bound(ptr %guard, ptr %items, i64 %b, i64 5)
  %b.end = call i64 @bound(ptr %guard, ptr %items, i64 %b, i64 6)
  %before = icmp ult i64 %a.first, %b.end
  %after = icmp ult i64 %b.first, %a.end
  %both = and i1 %before, %after
  ret i1 %both
}

define internal i64 @bound(ptr %guard, ptr %items, i64 %index, i64 %field) nounwind {
  %array = call ptr @array(ptr %items, i64 %index)
  %data.at = getelementptr %array, ptr %array, i64 0, i32 1
  %data = load i64, ptr %data.at
  %expected = getelementptr %guard, ptr %guard, i64 0, i32 1, i64 %index
  %offset.at = getelementptr i64, ptr %expected, i64 %field
  %offset = load i64, ptr %offset.at
  %address = add i64 %data, %offset
  ret i64 %address
}

define i32 @run_guarded(ptr %guard, ptr %tuple) nounwind {
start:
  %first = load %header, ptr %guard
  %program = extractvalue %header %first, 0
  %ready.at = extractvalue %header %first, 1
  %total = extractvalue %header %first, 2
  %inputs = extractvalue %header %first, 3
  %checked = extractvalue %header %first, 4
  %runner = extractvalue %header %first, 5
  %length.at = getelementptr i8, ptr %tuple, i64 LENGTH_OFFSET
  %items = getelementptr i8, ptr %tuple, i64 ITEMS_OFFSET
  %length = load i64, ptr %length.at
  %ready = load i64, ptr %ready.at
  %is.complete = icmp eq i64 %length, %total
  %is.ready = icmp ne i64 %ready, 0
  %may.start = and i1 %is.complete, %is.ready
  br i1 %may.start, label %next, label %refuse
next:
  %index = phi i64 [0, %start], [%index.next, %passed]
  %more = icmp ult i64 %index, %checked
  br i1 %more, label %type, label %accept
type:
  %array = call ptr @array(ptr %items, i64 %index)
  %expected.at = getelementptr %guard, ptr %guard, i64 0, i32 1, i64 %index
  %expected = load %expected, ptr %expected.at
  %its.type = load ptr, ptr %array
  %our.type = extractvalue %expected %expected, 0
  %is.array = icmp eq ptr %its.type, %our.type
  br i1 %is.array, label %kind, label %refuse
kind:
  %fields = load %array, ptr %array
  %its.dtype = extractvalue %array %fields, 6
  %our.dtype = extractvalue %expected %expected, 1
  %its.rank = extractvalue %array %fields, 2
  %rank = zext i32 %its.rank to i64
  %our.rank = extractvalue %expected %expected, 2
  %same.dtype = icmp eq ptr %its.dtype, %our.dtype
  %same.rank = icmp eq i64 %rank, %our.rank
  %same.kind = and i1 %same.dtype, %same.rank
  br i1 %same.kind, label %layout, label %refuse
layout:
  %bytes = mul i64 %rank, 8
  %its.shape = extractvalue %array %fields, 3
  %our.shape = extractvalue %expected %expected, 3
  %its.strides = extractvalue %array %fields, 4
  %our.strides = extractvalue %expected %expected, 4
  %shapes = call i32 @memcmp(ptr %its.shape, ptr %our.shape, i64 %bytes)
  %strides = call i32 @memcmp(ptr %its.strides, ptr %our.strides, i64 %bytes)
  %either = or i32 %shapes, %strides
  %same.layout = icmp eq i32 %either, 0
  br i1 %same.layout, label %role, label %refuse
role:
  %is.input = icmp ult i64 %index, %inputs
  br i1 %is.input, label %passed, label %output
output:
  %flags = extractvalue %array %fields, 7
  %writeable = and i32 %flags, 1024 ; NPY_ARRAY_WRITEABLE
  %is.writeable = icmp ne i32 %writeable, 0
  br i1 %is.writeable, label %others, label %refuse
others:
  %other = phi i64 [0, %output], [%other.next, %compare]
  %other.next = add i64 %other, 1
  %is.earlier = icmp ult i64 %other, %index
  br i1 %is.earlier, label %compare, label %passed
compare:
  %overlaps = call i1 @overlap(ptr %guard, ptr %items, i64 %index, i64 %other)
  br i1 %overlaps, label %refuse, label %others
passed:
  %index.next = add i64 %index, 1
  br label %next
accept:
  %is.native = icmp ne ptr %runner, null
  br i1 %is.native, label %launch, label %done
launch:
  ; If a check fails, the full call will meet it again and say why.
  %stop = call i64 %runner(ptr %program, ptr %items)
  %has.finished = icmp eq i64 %stop, 0
  br i1 %has.finished, label %done, label %refuse
done:
  ret i32 1
refuse:
  ret i32 0
}
