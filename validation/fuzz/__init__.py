"""Random graphs, and the search among them for one that a pass gets wrong."""
