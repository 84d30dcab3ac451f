# C types for templates.py, which make its attributes and calls several times as fast.

cdef class Templates:
    cdef object _projection
    cdef dict _evaluations, _summaries, _routes, _diagnostics
