id: amc_recording_source
label: Recording Source
category: '[AMC]'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_open
- id: format
  label: Format
  dtype: enum
  options: ["''", "'cf32'", "'cs16'", "'cs8'", "'cu8'", "'wav'"]
  option_labels: [By extension, cf32, cs16, cs8, cu8, WAV]
  hide: part
- id: rate
  label: Sample Rate
  dtype: real
  default: '0'
- id: freq
  label: Center Frequency
  dtype: real
  default: '0'

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ len(path) > 0 }
- ${ rate >= 0 }

templates:
  imports: from gnuradio import amc
  make: amc.recording_source(${path}, samp_rate=${rate} or None, center_freq=${freq} or None, format=${format})

documentation: |-
  Plays a SigMF, WAV or raw recording once.

  Output:
    Complex samples, with rx_rate, rx_freq and rx_time tags. Mono audio comes at half its rate, centred on a quarter of it.

  Parameters:
    Format: for a file whose extension doesn't say what it holds.
    Sample Rate, Center Frequency: 0 takes them from the file. A raw file needs its rate.

file_format: 1
