id: amc_collector
label: Signal Collector
category: '[AMC]'
flags: [python]

parameters:
- id: folder
  label: Folder
  dtype: string
  default: collected
- id: max_confidence
  label: Maximum Confidence
  dtype: real
  default: '0.8'
- id: budget_mb
  label: Disk Budget (MB)
  dtype: real
  default: '500'

inputs:
- domain: message
  id: signal
  optional: true
- domain: message
  id: attribution
  optional: true

asserts:
- ${ 0 <= max_confidence <= 1 }
- ${ budget_mb > 0 }

templates:
  imports: from gnuradio import amc
  make: amc.collector(${folder}, max_confidence=${max_confidence}, budget_mb=${budget_mb})
  callbacks:
  - set_max_confidence(${max_confidence})

documentation: |-
  Saves the signals that the model is unsure of as SigMF recordings, with their frequency, time and the model's guess. Label them with: gr-amc label FOLDER

  For variety, it saves an emitter less often the more examples of it the folder holds.

  Input (connect one):
    signal: from a scanner.
    attribution: from a classifier, which has no signal port.

  Parameters:
    Folder: made if it is missing. A later run adds to it.
    Maximum Confidence: a named signal is saved if its confidence is below this, and an unknown one always. 1 saves every kind.
    Disk Budget: it stops, and logs that, when the folder has this size.

file_format: 1
