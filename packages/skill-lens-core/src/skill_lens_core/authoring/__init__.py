"""Starting points for eval files."""
