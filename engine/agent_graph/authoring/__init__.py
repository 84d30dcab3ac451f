"""Starting a Provider, and bringing existing work into one."""
