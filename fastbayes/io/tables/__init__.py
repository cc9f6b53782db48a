"""Tables with named columns: a module for each format, and for each kind of column."""
