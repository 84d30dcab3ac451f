"""Greentic's execution graphs: the document, its validation, and replaying its ledger."""
