# Deploys to production, and commits the ids of the rules that it creates.
# After an edit, run `shakedown validate --check pipeline`.
name: opentide

on:
  push:
    branches: [@BRANCH@]

jobs:
  # No concurrency group: GitHub would cancel a waiting run, and its rules would not be deployed.
  deploy_production:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    defaults:
      run:
        working-directory: @WORKSPACE@
    env:
      OPENTIDE_BRANCH: @BRANCH@
      OPENTIDE_REMOTE: origin
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install opentide==0.17.2
      - name: Take the state of the default branch
        run: |
          @OVERLAY@
      - name: Deploy
        id: deploy
        @CREDENTIALS@
        run: |
          opentide deploy --dry-run --strategy RELEASE --skip-unconfigured
          opentide deploy --strategy RELEASE --skip-unconfigured
      - name: Commit the ids
        if: ${{ always() && steps.deploy.outcome != 'skipped' }}
        run: |
          @WRITE_BACK@
