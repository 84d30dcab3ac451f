# C types for masks.py, which make its attributes and calls several times as fast.

cimport cython

cdef class FactPath:
    cdef readonly list checks
    cdef readonly dict children

@cython.final
cdef class Column:
    cdef FactPath path
    cdef dict children, by_checks, by_value

    cdef add(self, value, row)
    cdef list rows_like(self, value)
    cdef Column child(self, segment)

cdef class MaskReader:
    cdef readonly object count
    cdef Column _facts
    cdef dict _outcomes, _authorities
