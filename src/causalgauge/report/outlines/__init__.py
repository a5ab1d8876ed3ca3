"""One file for each class of result, named after it, with its `outline(result, show_rows)`."""
