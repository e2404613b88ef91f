"""Random PyPTO kernels, and the search among them for one that pypto compiles wrongly.

1. `generator` writes a kernel out of `features`, with the help of `writer`.
2. `reference` runs its source on `eager` and `eager_ops`, a numpy model of pypto's functions. The
   model gives the right values, and refuses a kernel that breaks one of pypto's rules.
3. `tools/hunt.py` compiles it in one of `processes`, and `symptoms` judges the compilation.
4. `findings` groups the faulty kernels, and `reducer` shortens one of each group.
"""
