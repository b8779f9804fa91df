"""Users' files: tables, releases, instance files, rules, solutions and exported models."""
