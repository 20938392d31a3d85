"""Times sopd beside its peers. docs/performance.md has the command and the table."""
