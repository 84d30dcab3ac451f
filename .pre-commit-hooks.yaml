# A Provider may reach any file, so each hook runs at every commit, on the whole Provider.
- id: agent-graph-validate
  name: agent-graph validate
  description: Check every definition of a Provider.
  entry: agent-graph validate
  language: python
  pass_filenames: false
  always_run: true
- id: agent-graph-test
  name: agent-graph test
  description: Run a Provider's test cases.
  entry: agent-graph test
  language: python
  pass_filenames: false
  always_run: true
- id: agent-graph-verify
  name: agent-graph verify
  description: Prove a Provider's properties over every state.
  entry: agent-graph verify
  language: python
  pass_filenames: false
  always_run: true
- id: agent-graph-check
  name: agent-graph check
  description: Look for flaws in the Graphs, and for credentials and home paths in the files.
  entry: agent-graph check --release
  language: python
  pass_filenames: false
  always_run: true
