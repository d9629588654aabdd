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
    name: holdsup
    work_pool:
      name: holdsup

deployments:
  - {<<: *form, entrypoint: holdsup.deployments.flows.audit}
  - {<<: *form, entrypoint: holdsup.deployments.flows.seeds}
  - {<<: *form, entrypoint: holdsup.deployments.flows.bins}
  - {<<: *form, entrypoint: holdsup.deployments.flows.interactions}
  - {<<: *form, entrypoint: holdsup.deployments.flows.modifiers}
  - {<<: *form, entrypoint: holdsup.deployments.flows.representations}
  - {<<: *form, entrypoint: holdsup.deployments.flows.attribution}
  - {<<: *form, entrypoint: holdsup.deployments.flows.regions}
  - {<<: *form, entrypoint: holdsup.deployments.flows.mixture}
  - {<<: *form, entrypoint: holdsup.deployments.flows.recommend}
  - {<<: *form, entrypoint: holdsup.deployments.flows.models}
  - {<<: *form, entrypoint: holdsup.deployments.flows.validate}
