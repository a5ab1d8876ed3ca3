analyze --example cars -o report.html
analyze --help
analyze data.csv --drop id --knowledge tiers.toml -o report.html
analyze sensors.csv --time date --group site --lags 3
discover data.csv -o graph.dot
analyze data.csv --graph graph.dot
direction data.csv dose response --given age -o fits.png
strength asia.bif -o report.html
strength asia.bif --cut lung either tub either --compare
strength data.csv --graph arrows.dot --method gaussian
check data.csv --graph graph.dot
arrow-of-time sensors.csv --columns uk us -o fits.png
