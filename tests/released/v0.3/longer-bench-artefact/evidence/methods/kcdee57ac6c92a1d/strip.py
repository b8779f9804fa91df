def strip(problem):
    return [{"row": row, "items": ["d"]} for row in (3,)]
