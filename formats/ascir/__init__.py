"""AscIR's files: builder scripts, text dumps and protobuf text.

Each reader fills the plain `records`, and `builder` turns those into IR.
"""
