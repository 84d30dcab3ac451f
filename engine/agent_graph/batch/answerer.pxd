# C types for answerer.py, which make its attributes and calls several times as fast.

from agent_graph.batch.templates cimport Templates

cdef class Answer:
    cdef bytes text, workspace, tail
    cdef list parts
    cdef str revision

cdef class Answerer:
    cdef object _job, _projection, _layouts
    cdef Templates _templates
    cdef bytes _workspace

    cdef _parse(self, Answer answer, bytes line, refusal)
    cdef _finish(self, Answer answer, decision, tally)
