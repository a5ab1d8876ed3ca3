"""What a chart is made of, and its drawing as SVG or by matplotlib."""
