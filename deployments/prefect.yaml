# The audit, each stage and a validation, for a work pool whose workers have holdsup installed:
#
#   prefect work-pool create holdsup --type process
#   prefect deploy --all --prefect-file deployments/prefect.yaml
#   prefect worker start --pool holdsup
#
# A worker runs in a temporary folder, so give `data` and `out` as absolute paths.
name: holdsup

# There is no code to fetch. Without a step here, Prefect would offer to clone a repository.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  form: &form
    work_pool:
      name: holdsup

deployments:
  - {<<: *form, entrypoint: holdsup.deployments.flows.audit, name: Audit a table}
  - {<<: *form, entrypoint: holdsup.deployments.flows.seeds, name: Compare seeds}
  - {<<: *form, entrypoint: holdsup.deployments.flows.bins, name: Find bins}
  - {<<: *form, entrypoint: holdsup.deployments.flows.interactions, name: Test interactions}
  - {<<: *form, entrypoint: holdsup.deployments.flows.modifiers, name: Test modifiers}
  - {<<: *form, entrypoint: holdsup.deployments.flows.representations, name: Test representations}
  - {<<: *form, entrypoint: holdsup.deployments.flows.attribution, name: Split the attribution}
  - {<<: *form, entrypoint: holdsup.deployments.flows.regions, name: Find regions}
  - {<<: *form, entrypoint: holdsup.deployments.flows.mixture, name: Fit the mixture}
  - {<<: *form, entrypoint: holdsup.deployments.flows.recommend, name: Recommend terms}
  - {<<: *form, entrypoint: holdsup.deployments.flows.models, name: Build models}
  - {<<: *form, entrypoint: holdsup.deployments.flows.validate, name: Validate a model}
