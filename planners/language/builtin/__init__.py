"""The offline interpreter: words, then clauses by a declared grammar, then objects and places, then statements."""
