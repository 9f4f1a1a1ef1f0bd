include: _sums_yaml
task: rare_sums
metadata: {version: 1, mad_reader: number, rows: 1}
