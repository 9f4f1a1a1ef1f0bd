include: _sums_yaml
task: many_sums
metadata: {version: 1, mad_reader: number, rows: 400}
