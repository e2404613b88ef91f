"""The element maths of every op. An op names its function, which is looked up here."""

# ruff: noqa: F403

from .activations import *
from .arithmetic import *
from .bitwise import *
from .division import *
from .exponential import *
from .logic import *
from .special import *
from .trigonometric import *
from .whole import *
