# Deploys to production, and commits the ids of the rules that it creates.
# The build service needs the right to contribute to the default branch.
# After an edit, run `shakedown validate --check pipeline`.
trigger:
  branches:
    include: [@BRANCH@]
pr: none

pool:
  vmImage: ubuntu-latest

variables:
  OPENTIDE_BRANCH: @BRANCH@
  OPENTIDE_REMOTE: origin

stages:
  - stage: Deploy
    condition: eq(variables['Build.SourceBranch'], format('refs/heads/{0}', variables['OPENTIDE_BRANCH']))
    # Takes effect only with an Exclusive Lock check on a resource that this stage uses,
    # such as its agent pool.
    lockBehavior: sequential
    jobs:
      - job: deploy_production
        steps:
          - checkout: self
            persistCredentials: true
            fetchDepth: 0
          - task: UsePythonVersion@0
            inputs:
              versionSpec: "3.12"
          - bash: pip install opentide==0.17.2
          - bash: |
              @OVERLAY@
            displayName: Take the state of the default branch
            workingDirectory: @WORKSPACE@
          - bash: |
              set -e
              opentide deploy --dry-run --strategy RELEASE --skip-unconfigured
              echo "##vso[task.setvariable variable=OPENTIDE_DEPLOY_STARTED]true"
              opentide deploy --strategy RELEASE --skip-unconfigured
            displayName: Deploy
            workingDirectory: @WORKSPACE@
            @CREDENTIALS@
          - bash: |
              @WRITE_BACK@
            displayName: Commit the ids
            workingDirectory: @WORKSPACE@
            condition: and(always(), eq(variables['OPENTIDE_DEPLOY_STARTED'], 'true'))
