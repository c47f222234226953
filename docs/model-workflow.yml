# Checks the models of a repository in each pull request. Save it under .github/workflows/, and
# set the repository variable ONNX_PARITY_WHEEL to the address of a wheel of onnx-parity.
name: Models
on: pull_request
permissions:
  contents: read
jobs:
  parity:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # The onnxruntime that is installed is the one under test, so pin the release that you ship.
      - run: pip install "$WHEEL" onnxruntime==1.32.0
        env:
          WHEEL: ${{ vars.ONNX_PARITY_WHEEL }}
      - name: Check every model
        run: onnx-parity run models/*.onnx --backend onnxruntime --out parity
      - name: Write the job summary and the annotations
        if: ${{ !cancelled() && hashFiles('parity/summary.md') != '' }}
        run: |
          cat parity/summary.md >> "$GITHUB_STEP_SUMMARY"
          cat parity/annotations.txt
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: parity-report
          path: parity
