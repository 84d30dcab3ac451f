"""The schema of every document, declared once as Cerberus rules."""
