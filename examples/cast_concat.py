# torch.cat([x.float(), y.float()], -1).half(), for f16 x of [ks0, 32] and y of [ks0, 96].
from autofuse.pyautofuse import Autofuser, AutofuserOptions, ascir

graph = ascir.HintGraph("join")
ks0 = graph.create_size("ks0")
z0 = graph.create_axis("z0", ks0)
z1 = graph.create_axis("z1", 128)

x = ascir.ops.Data("join/x", graph)
x.attr.ir_attr.index = 0
x.y.dtype = ascir.dtypes.float16
load_x = ascir.ops.Load("join/load_x", graph)
load_x.attr.sched.axis = [z0, z1]
load_x.attr.ir_attr.offset = 0
load_x.x = x.y
load_x.y.axis = [z0, z1]
load_x.y.size = [ks0, 32]
load_x.y.strides = [32, 1]
wide_x = ascir.ops.Cast("join/wide_x", graph)
wide_x.attr.sched.axis = [z0, z1]
wide_x.x = load_x.y
wide_x.y.dtype = ascir.dtypes.float32
wide_x.y.axis = [z0, z1]
wide_x.y.size = [ks0, 32]
wide_x.y.strides = [32, 1]

y = ascir.ops.Data("join/y", graph)
y.attr.ir_attr.index = 1
y.y.dtype = ascir.dtypes.float16
load_y = ascir.ops.Load("join/load_y", graph)
load_y.attr.sched.axis = [z0, z1]
load_y.attr.ir_attr.offset = 0
load_y.x = y.y
load_y.y.axis = [z0, z1]
load_y.y.size = [ks0, 96]
load_y.y.strides = [96, 1]
wide_y = ascir.ops.Cast("join/wide_y", graph)
wide_y.attr.sched.axis = [z0, z1]
wide_y.x = load_y.y
wide_y.y.dtype = ascir.dtypes.float32
wide_y.y.axis = [z0, z1]
wide_y.y.size = [ks0, 96]
wide_y.y.strides = [96, 1]

concat = ascir.ops.Concat("join/concat", graph)
concat.attr.sched.axis = [z0, z1]
concat.x = [wide_x.y, wide_y.y]
concat.y.axis = [z0, z1]
concat.y.size = [ks0, 128]
concat.y.strides = [128, 1]
narrow = ascir.ops.Cast("join/narrow", graph)
narrow.attr.sched.axis = [z0, z1]
narrow.x = concat.y
narrow.y.dtype = ascir.dtypes.float16
narrow.y.axis = [z0, z1]
narrow.y.size = [ks0, 128]
narrow.y.strides = [128, 1]
store = ascir.ops.Store("join/store", graph)
store.attr.sched.axis = [z0, z1]
store.x = narrow.y
store.y.axis = [z0, z1]
store.y.size = [ks0, 128]
store.y.strides = [128, 1]
joined = ascir.ops.Output("join/joined", graph)
joined.attr.ir_attr.index = 0
joined.x = store.y
graph.infer_dtypes()

fuser = Autofuser(AutofuserOptions(graph_type=1))
scheduled = fuser.schedule(graph)
tiling_def, host_impl, device_impl = fuser.codegen(scheduled)
