"""Random PyPTO kernels, and the search among them for one that pypto compiles wrongly."""
