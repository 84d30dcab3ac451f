# C types for answerer.py, which make its attributes and calls several times as fast.

from agent_graph.batch.templates cimport Templates

cdef class Answer:
    cdef public bytes text
    cdef bytes line, workspace, tail
    cdef list parts
    cdef str revision
    cdef public object number, row
    cdef public Py_ssize_t weight
    cdef bint is_copy

cdef class Answerer:
    cdef object _job, _decide, _projection, _layouts
    cdef Templates _templates
    cdef bytes _workspace
    cdef bint _writes_lines, _writes_rows, _needs_revisions, _adds_routes, _is_plain

    cdef _parse(self, Answer answer, chunk)
    cdef _finish(self, Answer answer, decision, tally)
