"""Agent Graphs: compiling them to rules, and keeping the agenda while those rules fire."""
