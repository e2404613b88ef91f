"""Short ways to write AscIR builder scripts in tests."""

HEAD = """from autofuse.pyautofuse import ascir
g = ascir.HintGraph('g')
"""


def axes(*sizes, symbols=()):
    lines = [f"{name} = g.create_size('{name}')" for name in symbols]
    lines += [f"z{i} = g.create_axis('z{i}', {size})" for i, size in enumerate(sizes)]
    return HEAD + "\n".join(lines) + "\n"


def node(name, op_type, size=None, strides=None, *, on=None, dtype=None, attrs=None, **inputs):
    """The lines of one node. `size` and `strides` are text, and `on` lists its axes."""
    lines = [f"{name} = ascir.ops.{op_type}('g/{name}', g)"]
    lines += [f"{name}.attr.ir_attr.{key} = {value}" for key, value in (attrs or {}).items()]
    lines += [f"{name}.{port} = {source}" for port, source in inputs.items()]
    if size is not None:
        on = on or ", ".join(f"z{i}" for i in range(strides.count(",") + 1))
        lines += [f"{name}.y.axis = [{on}]", f"{name}.y.size = [{size}]"]
        lines += [f"{name}.y.strides = [{strides}]"]
    lines += [f"{name}.y.dtype = ascir.dtypes.{dtype}"] if dtype else []
    return "\n".join(lines) + "\n"


def loaded(name, index, size, strides, dtype="float32", offset=0, on=None):
    data = node(f"{name}_in", "Data", dtype=dtype, attrs={"index": index})
    return data + node(
        name, "Load", size, strides, on=on, attrs={"offset": offset}, x=f"{name}_in.y"
    )


def stored(name, index, size, strides):
    store = node(f"{name}_store", "Store", size, strides, x=f"{name}.y")
    return store + node(f"{name}_out", "Output", attrs={"index": index}, x=f"{name}_store.y")


def chain(length):
    """A load, `length` Abs nodes and a store."""
    links = (node(f"n{i + 1}", "Abs", "8", "1", x=f"n{i}.y") for i in range(length))
    return axes(8) + loaded("n0", 0, "8", "1") + "".join(links) + stored(f"n{length}", 0, "8", "1")
