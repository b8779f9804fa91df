"""The one formulation that every solver gets. Labels such as (5) and (R2) refer to the pages in models/."""
