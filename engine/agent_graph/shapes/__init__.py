"""The shape of every document, declared once as Cerberus rules."""
