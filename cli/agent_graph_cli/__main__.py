from agent_graph_cli.main import main

raise SystemExit(main())
