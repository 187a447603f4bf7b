"""Flow control, as steps. `wrappers` makes a legacy chain of each."""
