; The thread pool. It is native so that a worker starts within a microsecond, without the GIL.
;
; A launch is five words: kernel, parameters, extent of the shared loop, chunk, and number of chunks.
; Each thread has a range of the chunks, which stays in its cache from run to run, and takes from
; the others' ranges when its own is done. The caller never waits for a worker to wake.

%launch = type { ptr, ptr, i64, i64, i64 }
; One cache line for each thread: the next chunk of its range, whether it sleeps, and its lock.
%seat = type { i64, i64, ptr, [13 x i64] }
; The ticket is odd while a launch is open to the workers.
%pool = type { i64, ptr, ptr, i64, ptr, ptr, [10 x i64], i64, [15 x i64], i64, [15 x i64], [0 x %seat] }
;              ticket, launch, arrays, threads, acquire, release, workers inside, taken, seats

declare i32 @sched_yield()

define internal void @work(ptr %pool, ptr %launch, ptr %arrays, i64 %me) nounwind {
start:
  %fields = load %launch, ptr %launch
  %kernel = extractvalue %launch %fields, 0
  %parameters = extractvalue %launch %fields, 1
  %extent = extractvalue %launch %fields, 2
  %chunk = extractvalue %launch %fields, 3
  %chunks = extractvalue %launch %fields, 4
  %threads.at = getelementptr %pool, ptr %pool, i64 0, i32 3
  %threads = load i64, ptr %threads.at
  br label %range
range:
  %visited = phi i64 [0, %start], [%visited.next, %range.done]
  %turn = add i64 %me, %visited
  %owner = urem i64 %turn, %threads
  %counter = getelementptr %pool, ptr %pool, i64 0, i32 11, i64 %owner, i32 0
  %first.scaled = mul i64 %chunks, %owner
  %first = udiv i64 %first.scaled, %threads
  %last.scaled = add i64 %first.scaled, %chunks
  %last = udiv i64 %last.scaled, %threads
  br label %claim
claim:
  %claimed = atomicrmw add ptr %counter, i64 1 monotonic
  %index = add i64 %first, %claimed
  %is.left = icmp ult i64 %index, %last
  br i1 %is.left, label %run, label %range.done
run:
  %begin = mul i64 %index, %chunk
  %beyond = add i64 %begin, %chunk
  %end = call i64 @llvm.umin.i64(i64 %beyond, i64 %extent)
  call void %kernel(ptr %parameters, ptr %arrays, i64 %begin, i64 %end)
  br label %claim
range.done:
  %visited.next = add i64 %visited, 1
  %more = icmp ult i64 %visited.next, %threads
  br i1 %more, label %range, label %done
done:
  ret void
}

define internal void @share(ptr %pool, ptr %launch, ptr %arrays) nounwind {
start:
  %launch.at = getelementptr %pool, ptr %pool, i64 0, i32 1
  %arrays.at = getelementptr %pool, ptr %pool, i64 0, i32 2
  %threads.at = getelementptr %pool, ptr %pool, i64 0, i32 3
  %release.at = getelementptr %pool, ptr %pool, i64 0, i32 5
  %inside = getelementptr %pool, ptr %pool, i64 0, i32 7
  store ptr %launch, ptr %launch.at
  store ptr %arrays, ptr %arrays.at
  %threads = load i64, ptr %threads.at
  br label %reset
reset:
  %seat = phi i64 [0, %start], [%seat.next, %reset]
  %counter = getelementptr %pool, ptr %pool, i64 0, i32 11, i64 %seat, i32 0
  store i64 0, ptr %counter
  %seat.next = add i64 %seat, 1
  %more = icmp ult i64 %seat.next, %threads
  br i1 %more, label %reset, label %open
open:
  atomicrmw add ptr %pool, i64 1 seq_cst
  br label %look
look:
  %worker = phi i64 [1, %open], [%worker.next, %looked]
  %sleeps.at = getelementptr %pool, ptr %pool, i64 0, i32 11, i64 %worker, i32 1
  %sleeps = atomicrmw xchg ptr %sleeps.at, i64 0 seq_cst
  %is.asleep = icmp ne i64 %sleeps, 0
  br i1 %is.asleep, label %wake, label %looked
wake:
  %lock.at = getelementptr %pool, ptr %pool, i64 0, i32 11, i64 %worker, i32 2
  %lock = load ptr, ptr %lock.at
  %release = load ptr, ptr %release.at
  call void %release(ptr %lock)
  br label %looked
looked:
  %worker.next = add i64 %worker, 1
  %others = icmp ult i64 %worker.next, %threads
  br i1 %others, label %look, label %help
help:
  call void @work(ptr %pool, ptr %launch, ptr %arrays, i64 0)
  atomicrmw add ptr %pool, i64 1 seq_cst
  br label %wait
wait:
  %spins = phi i64 [0, %help], [%spins.next, %pause], [0, %yield]
  %count = load atomic i64, ptr %inside seq_cst, align 8
  %is.empty = icmp eq i64 %count, 0
  br i1 %is.empty, label %done, label %pause
pause:
  %spins.next = add i64 %spins, 1
  PAUSE
  %is.late = icmp ugt i64 %spins, 1000
  br i1 %is.late, label %yield, label %wait
yield:
  ; The worker may be waiting for this very core.
  YIELD
  br label %wait
done:
  ret void
}

; `program` is the pool, the number of launches, and the launches. If another caller has the pool,
; this one works alone. The result is 0, as is that of a control function which has not stopped.
define i64 @run(ptr %program, ptr %arrays) nounwind {
start:
  %pool = load ptr, ptr %program
  %count.at = getelementptr i64, ptr %program, i64 1
  %count = load i64, ptr %count.at
  %launches = getelementptr i64, ptr %program, i64 2
  %taken = getelementptr %pool, ptr %pool, i64 0, i32 9
  br label %next
next:
  %index = phi i64 [0, %start], [%index.next, %finished]
  %launch = getelementptr %launch, ptr %launches, i64 %index
  %fields = load %launch, ptr %launch
  %chunks = extractvalue %launch %fields, 4
  %is.large = icmp ugt i64 %chunks, 1
  br i1 %is.large, label %ask, label %alone
ask:
  %was.taken = atomicrmw xchg ptr %taken, i64 1 acquire
  %is.free = icmp eq i64 %was.taken, 0
  br i1 %is.free, label %together, label %alone
together:
  call void @share(ptr %pool, ptr %launch, ptr %arrays)
  store atomic i64 0, ptr %taken release, align 8
  br label %finished
alone:
  %kernel = extractvalue %launch %fields, 0
  %parameters = extractvalue %launch %fields, 1
  %extent = extractvalue %launch %fields, 2
  call void %kernel(ptr %parameters, ptr %arrays, i64 0, i64 %extent)
  br label %finished
finished:
  %index.next = add i64 %index, 1
  %more = icmp ult i64 %index.next, %count
  br i1 %more, label %next, label %done
done:
  ret i64 0
}

; A worker spins for a while after each launch, then sleeps on its lock. It never returns.
define void @serve(ptr %pool, i64 %me, i64 %patience) nounwind {
start:
  %launch.at = getelementptr %pool, ptr %pool, i64 0, i32 1
  %arrays.at = getelementptr %pool, ptr %pool, i64 0, i32 2
  %acquire.at = getelementptr %pool, ptr %pool, i64 0, i32 4
  %inside = getelementptr %pool, ptr %pool, i64 0, i32 7
  %sleeps = getelementptr %pool, ptr %pool, i64 0, i32 11, i64 %me, i32 1
  %lock.at = getelementptr %pool, ptr %pool, i64 0, i32 11, i64 %me, i32 2
  br label %watch
watch:
  %seen = phi i64 [0, %start], [%ticket, %leave], [%ticket, %pause], [%ticket, %sleep]
  %spins = phi i64 [0, %start], [0, %leave], [%spins.next, %pause], [0, %sleep]
  %ticket = load atomic i64, ptr %pool seq_cst, align 8
  %is.open = trunc i64 %ticket to i1
  %is.new = icmp ne i64 %ticket, %seen
  %has.work = and i1 %is.open, %is.new
  br i1 %has.work, label %enter, label %idle
enter:
  atomicrmw add ptr %inside, i64 1 seq_cst
  %still = load atomic i64, ptr %pool seq_cst, align 8
  %is.same = icmp eq i64 %still, %ticket
  br i1 %is.same, label %join, label %leave
join:
  %launch = load ptr, ptr %launch.at
  %arrays = load ptr, ptr %arrays.at
  call void @work(ptr %pool, ptr %launch, ptr %arrays, i64 %me)
  br label %leave
leave:
  atomicrmw sub ptr %inside, i64 1 seq_cst
  br label %watch
idle:
  %is.tired = icmp ugt i64 %spins, %patience
  br i1 %is.tired, label %sleep, label %pause
pause:
  %spins.next = add i64 %spins, 1
  PAUSE
  br label %watch
sleep:
  ; A launch that opens just now is missed, which costs speed alone: the caller does its work.
  store atomic i64 1, ptr %sleeps seq_cst, align 8
  %acquire = load ptr, ptr %acquire.at
  %lock = load ptr, ptr %lock.at
  call i32 %acquire(ptr %lock, i32 1)
  br label %watch
}
