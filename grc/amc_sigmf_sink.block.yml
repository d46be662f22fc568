id: amc_sigmf_sink
label: Annotated SigMF Sink
category: '[AMC]'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_save
- id: annotate_only
  label: Mode
  dtype: enum
  options: ['False', 'True']
  option_labels: [Record and annotate, Annotate an existing recording]
  hide: ${ 'none' if annotate_only == 'True' else 'part' }
- id: samp_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
  hide: ${ 'all' if annotate_only == 'True' else 'none' }
- id: center_freq
  label: Center Frequency
  dtype: real
  default: '0'
  hide: ${ 'all' if annotate_only == 'True' else 'none' }
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: ${ 'all' if annotate_only == 'True' else 'none' }
- id: live
  label: Live Radio
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: ${ 'all' if annotate_only == 'True' else 'none' }

inputs:
- domain: stream
  dtype: complex
  hide: ${ annotate_only == 'True' }
- domain: message
  id: class

asserts:
- ${ len(path) > 0 }
- ${ samp_rate >= 1 }

templates:
  imports: from gnuradio import amc
  make: >-
    amc.sigmf_sink(${path}, samp_rate=${samp_rate}, center_freq=${center_freq}, annotate_only=${annotate_only},
    overwrite=${overwrite}, live=${live})
  callbacks:
  - set_samp_rate(${samp_rate})
  - set_center_freq(${center_freq})

documentation: |-
  Records a stream as SigMF, with one labelled annotation for each signal. The files are valid at every moment, and inspectrum draws the annotations.

  Input:
    The same samples that the scanner gets. The tags rx_freq, rx_rate and rx_time are followed.
    class: that scanner's or classifier's reports.

  Parameters:
    File: NAME gives NAME.sigmf-data and NAME.sigmf-meta. After 5,000 annotations and captures, or a change of sample rate, recording continues in NAME-2, NAME-3 and so on.
    Mode: to annotate an existing recording, play all of it through a Recording Source. Only the unedited guesses of earlier scans are replaced.
    Center Frequency: the radio's tuning in Hz, until a tag gives it.
    Overwrite: replace a recording of that name, rather than refuse to start. Leave it off for a station.
    Live Radio: drop and count samples that the disk is too slow for, rather than make the source wait. If the name is taken, use the next free one.

file_format: 1
