# What an editor shows for each field of the published schemas. `make schemas` reads this file.
# A section serves every record whose noun starts with its name. The longest such name wins.

"":
  schema: The kind of this document, and the version of its format.
  description: A note for people.
  provider: The Provider's id.
  graph: The Graph's id.
  entry: The name of one of the Graph's entry points.
  revision: The digest of the state and of the Graph's files that this was made for.
  digest: The digest of the content.
  facts: What the host has observed, as any JSON object.
  outcomes: The recorded outcome of each node, by state key.
  authorities: What the host may decide without a user.
  effect: Whether it only reads, writes locally, or acts on the world outside.
  cwd: The folder that it runs in. The default is the workspace.
  workingDirectory: The absolute path of the folder that it runs in.
  command: A command line for a shell.
  handler: The name of a function that the host provides.
  mediaType: The media type of the content, such as text/markdown.
  diagnostics: The faults that were found.
  severity: How serious the diagnostic is.
  detail: Further data, as any JSON value.
  reasonCode: A stable code, starting with "route.", that says why the node is offered.
  commandPlan: What the host should run. It has at most one item.
  assume: A condition. Only states that meet it count.
  changing: An assumption that only this evidence comes from outside.
  without: An assumption that a Run makes no moves of these kinds.

a Provider manifest:
  id: The Provider's id. It is part of every revision.
  version: The Provider's version, such as 1.2.0. It is part of every revision.
  graphs: The paths of the Graphs' files, relative to this folder.
  name: A name for people.
  catalogs: The files that explain codes.
  compatibility: The versions that this Provider was written for.
catalogs:
  codes: The path of the Code Catalog.
compatibility:
  agentGraph: A range of versions of the format, such as ^0.3.0.
  node: A range of versions of Node.js.

a Graph:
  id: The Graph's id, with which its state keys start.
  entrypoints: For each entry's name, the id of the node that is reached first.
  nodes: The actions, Gates, Subgraph calls and terminals.
  edges: The order of the work. Only an edge with kind repeat may close a loop.
a node of kind:
  id: The node's id, unique in its Graph.
  kind: An action is work for the host, a gate is a decision, a subgraph calls a Graph, and a terminal ends this one.
  description: A note for people, and the label of the node's Route.
  priority: Among candidates of equal availability, the highest comes first. The default is 0.
  join: Whether all the incoming edges must match to reach the node (the default), or any one.
  requiresFacts: Checks that must all hold, or the node is blocked.
  satisfiedBy: Checks that prove the node completed. While they fail, a recorded completion is unverified.
  action: The path of the Action to run.
  resources: What to read before acting.
  gate: The decision to be made, and who may make it.
  inspectionAction: The path of an Action, with effect read, that gathers what the decision needs.
  resolutionAction: The path of an Action, with effect write or external, that carries out the decision.
  delegated: What differs when the host decides by authority.
  graph: The id of the Graph to call.
  entry: The entry at which the called Graph starts.
  terminalOutcome: The outcome with which the Graph ends here.
an exists check:
  path: &fact-path A dotted path into the facts, such as report.approved. A number indexes an array.
  exists: Whether something must be at the path, or nothing. Null is something.
a fact check:
  path: *fact-path
  equals: The value that the fact must have. The type counts, so true, 1 and "1" all differ.
resources:
  required: The Resources that must be read.
  recommended: The Resources that may help.
a Gate:
  id: The id of the decision.
  prompt: The question to put to the user.
  authority: The authority that lets the host decide, if the Gate is delegatable.
  delegatable: Whether a host that holds the authority may decide without a user.
  resolution: Who decides, the user or the host by its authority.
  inspectionAction: What to run to gather what the decision needs.
  resolutionAction: What to run to carry out the decision.
  action: The Action.
delegated:
  inspection: Whether the inspection Action is still run.
  resolutionAction: The path of an Action that replaces the node's own resolutionAction.
  resources: Resources that replace the node's own.
an edge:
  from: The id of the node whose outcome is looked at.
  to: The id of the node that the edge leads to.
  outcomes: The outcomes on which the edge matches. The default is completed.
  kind: An edge of kind repeat makes its target pending again. The other kinds all behave alike.

an Action:
  id: The Action's id, unique in the Provider.
  runner: What does the work, a command, a script, an agent with a Skill, or a handler of the host.
  files: The paths of other files that it needs. They are bundled, and are part of the revision.
  inputSchema: A JSON Schema for its input.
  outputSchema: A JSON Schema for its output.
  entry: The path of the script.
  runtime: What runs the script.
  args: The script's arguments.
  skill: The SKILL.md that the agent follows.

a Resource:
  id: The Resource's id, unique in the Provider.
  kind: What sort of thing the content is.
  path: The path of the file that holds the content.
  materializer: The path of the Action that makes the content.
  input: The JSON value that the host's handler is given.
  filePath: The absolute path of the content.
  readState: Whether it must be read, or a receipt shows that it has been.
  materialize: How to get the content, which does not exist yet.
a request:
  resourceId: The id to give to `resource materialize`.
  input: What the handler is given.
  output_schema: The identity of the schema that the output must fit.
an input:
  schema: The identity of the input's schema.
  value: The input itself.

a Code Catalog:
  codes: The reason codes and diagnostic codes that the Provider uses.
a code:
  code: The code itself.
  kind: Whether it is the reason for a Route, or a diagnostic.
  summary: One sentence for people. A Route with this reason has it as its hint.
  document: A static Resource that says more.

a policy:
  facts: The path of a JSON Schema for the facts.
  nodes: Limits and exceptions, by state key.
  observed: The only evidence that may come from outside. With no such list, all may.
a node's policy:
  attempts: How many steps the node may take before the Run gives up on it.
  then: The node's outcome once the Run gives up on it. The default is failed.
  keep: Whether its work stays good when an earlier node is done again.
  evidenceMayChange: Whether its evidence may take a new value without starting a lap.
  repeatable: Whether its external Action may be done twice.
  retries: How many times in a row a failed step or an ended lease is tried again.
  backoff: The wait before the first retry, doubled for each one after it. Seconds, or text such as 30s.
  deadline: How long it may be offered with no step or claim before the Run gives up on it. Seconds, or text such as 3d.
  notBy: State keys. Whoever has stepped one of them may not complete this node.

a test case:
  name: What the case shows.
  state: The state to evaluate. The default is the empty one.
  expect: What the answer must be. Only the fields that are given are compared.
expect:
  statusCode: The Evaluation's status.
  outcome: The outcome of a complete Graph.
  availability: Whether the primary Route needs a user.
  gateResolution: Who decides the primary Route's Gate.
  primaryNode: The id of the primary Route's node.
  primaryReasonCode: The primary Route's reason code.
  command: The primary Route's command.
  handler: The primary Route's handler.
  recordNode: The state key under which the primary Route's outcome is recorded.
  inspectionCommand: The command of the Gate's inspection Action.
  inspectionHandler: The handler of the Gate's inspection Action.
  inspectionSkill: The id of the Skill of the Gate's inspection Action.
  inspectionInputSchema: The id of the input schema of the Gate's inspection Action.
  resolutionCommand: The command of the Gate's resolution Action.
  resolutionHandler: The handler of the Gate's resolution Action.
  resolutionSkill: The id of the Skill of the Gate's resolution Action.
  resolutionInputSchema: The id of the input schema of the Gate's resolution Action.
  alternativeNodes: The node ids of the other listed Routes, in order.
  diagnosticsInclude: Codes that must be among the diagnostics.
  requiredResources: The ids of the primary Route's required Resources, in order.
  recommendedResources: The ids of its recommended Resources, in order.

a file of properties:
  entry: The one entry to cover. By default every entry is covered.
  over: Whether the properties speak of every state (the default) or of every Run.
  properties: What must be proved.
a property:
  name: What the property says, for people.
  when: Wherever this condition holds, the one in `then` must hold too.
  then: What must hold wherever `when` does.
  never: A condition that must never hold.
  possible: A condition that must be able to hold.
  alwaysPossible: From every point of every Run, some further moves must lead to this condition.
  mostSteps: No Run may take more steps than this with no evidence from outside between them.
  atMostOnce: No Run may offer one of these nodes again after its step, or the end of its lease.
a condition:
  offered: The node with this state key is a candidate. For a Subgraph call, a node inside it is.
  immediate: The node with this state key is a candidate that needs no user.
  reached: The node with this state key is reached.
  outcome: Each node, by state key, is reached and ends with one of these outcomes.
  status: The Evaluation has one of these statuses.
  fact: This fact check holds.
  authority: The state holds this authority.
  done: Each of these nodes has been stepped as completed, or shown done by facts, at any time.
  doneSince: The listed nodes were done no earlier than the last work of the node of the key.
  all: All of these conditions hold.
  any: One or more of these conditions hold.
  not: This condition does not hold.

a scenario:
  name: What the scenario shows.
  moves: What happens to the Run, in order.
  facts: The facts with which the Run starts.
  authorities: The authorities with which the Run starts.
  passesIfNotOffered: Whether it also passes once the Run no longer takes one of its moves.
  guarded: Whether the guarantees hold before the first step too. The default is true.
a move:
  step: The state key of the node that takes a step.
  outcome: The outcome of the step or record. For a step the default is completed.
  patch: A JSON merge patch of the facts.
  facts: Facts that replace all the others.
  authorities: The authorities that are held from now on.
  about: Facts as the sender saw them.
  late: Whether the step brings a claim whose lease has ended.
  claim: The state key of a node to claim.
  release: The state key of a node whose claim is given back.
  expire: The state key of a node whose lease ends.
  timeout: The state key of a node whose deadline passes.
  by: Who takes the step or the claim.
  record: The state key of a node whose outcome is recorded, with no step.
  reset: The state key of a node to be done again.
  downstream: Whether the nodes after it are reset too.
  expect: What the answer must be after the move, as in a test case.
  holds: A condition that must hold after the move.
  possible: A condition to which some further moves must lead.
  refused: The code of the error that the move must get.

an Evaluation:
  statusCode: Whether there is work, a user is needed, or the Graph is blocked, complete or in error.
  outcome: The outcome of a complete Graph.
  primaryRoute: The best candidate.
  alternativeRoutes: The next best candidates, three at most.
a Route:
  routeId: The id with which to resolve this candidate. It holds only for its revision.
  graph: The id of the Graph that has the node.
  node: The node's id.
  statusCode: The status that this Route gives the Evaluation.
  availability: Whether the host may go ahead, or needs a user.
  label: The node's description, or else its id.
  hint: The summary of the reason code.
  callPath: The Subgraph calls that lead to the node, outermost first.
  resources: What to read before acting.
  afterAction: What the host does once it has acted.
  action: The Action of an action node.
  gate: The decision of a Gate.
afterAction:
  evaluate: The host evaluates again.
  recordNode: The state key under which to record the outcome.
an error:
  state: Always "error".
  error: What went wrong.
  code: A stable code, for programs.
  message: What went wrong, for people.
a diagnostic:
  code: A stable code, for programs.
  message: What is wrong, for people.
  path: The file that it concerns.
  documentRef: A document that says more.
a Skill binding:
  locator: Where the Skill says that its Provider is, as path:PATH or provider:ID.
  skillPath: The absolute path of the SKILL.md.
  manifestPath: The absolute path of the Provider's manifest.

a Run:
  id: The Run's id.
  createdAt: When it was started.
  updatedAt: When it last changed.
  events: What has happened to it, in order.
  workspace: The folder that its Actions run in.
an outcome record:
  outcome: How the node ended.
  recordedAt: When that was recorded.
an event:
  sequence: The event's number, from 1.
  at: When it happened.
  type: What happened, such as run.checkpointed.
  node: The state key of the node that it concerns.
  outcome: The outcome that it recorded.
a set of read receipts:
  receipts: One for each Resource that has been read.
a read receipt:
  id: The Resource's id.
  revision: For a dynamic Resource, the revision at which it was read.
a host result:
  input_digest: The digest of the handler's name and its input.
  output: What the handler made.
  receipt: Which program of the host made it.
a managed output:
  schema: &output-schema The identity of the output's schema.
  resource: A reference to output that the host keeps.
an inline output:
  schema: *output-schema
  inline: The output itself.
a managed resource:
  ref: The host's own name for the output.
a receipt:
  adapter: The program's name.
  adapter_version: The program's version.

a bundle manifest:
  provider: The Provider's id and version.
  providerManifest: The path of the Provider's manifest in the bundle.
  graphs: The Graphs that it holds.
  actions: The Actions that it holds.
  resources: The Resources that it holds.
  schemas: The Actions' JSON Schemas that it holds.
  files: Every file that it holds, but for this one.
  graphDependencies: For each Graph, the ids of the Graphs that it calls.
  digest: The digest of all the other fields.
provider:
  id: The Provider's id.
  version: The Provider's version.
a catalog item:
  id: The definition's id.
  path: The path of its file in the bundle.
a file:
  path: The file's path in the bundle.
