"""Agent Graphs: `compiler` wires one to its rules, and `flow` carries states through it."""
