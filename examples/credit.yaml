# Run `holdsup demo` first, which saves the table. Then: holdsup audit --study examples/credit.yaml
format: 1
name: credit weekly
data: ../holdsup-out/demo-credit.csv
target: default
cyclical: {hour: 24, month: 12}
keep: [income]
out: holdsup-out/weekly
# Used by `holdsup serve examples`: Mondays at six.
schedule: 0 6 * * 1
