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
  options: ["''", "'cf32'", "'cs16'", "'cs8'", "'cu8'", "'cf64'", "'cs32'", "'cu16'", "'sc16q11'", "'f32'", "'s16'", "'wav'", "'sdriq'"]
  option_labels: [From the file, cf32, cs16, cs8, cu8, cf64, cs32, cu16, bladeRF SC16 Q11, Real f32, Real s16, WAV, SDRangel]
  hide: part
- id: rate
  label: Sample Rate
  dtype: real
  default: '0'
- id: freq
  label: Center Frequency
  dtype: real
  default: '0'
- id: start
  label: Start (s)
  dtype: real
  default: '0'
  hide: ${ 'none' if start else 'part' }
- id: duration
  label: Duration (s)
  dtype: real
  default: '0'
  hide: ${ 'none' if duration else 'part' }
- id: swap_iq
  label: Swap I and Q
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: part
- id: audio
  label: Stereo WAV Holds
  dtype: enum
  options: [None, 'False', 'True']
  option_labels: [From the file, I and Q, Audio]
  hide: part
- id: channel
  label: Channel
  dtype: int
  default: '-1'
  hide: ${ 'none' if channel >= 0 else 'part' }

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ len(path) > 0 }
- ${ rate >= 0 }
- ${ start >= 0 }
- ${ duration >= 0 }

templates:
  imports: from gnuradio import amc
  make: |-
    amc.recording_source(${path}, samp_rate=${rate} or None, center_freq=${freq} or None, format=${format},
        start=${start}, duration=${duration} or None, swap_iq=${swap_iq}, audio=${audio},
        channel=${channel} if ${channel} >= 0 else None)

documentation: |-
  Plays a recording once: SigMF, WAV, SDRangel, File Meta Sink, NumPy, or raw samples. It reads the format, rate, frequency and time from the file, or from a name as gqrx, SDR#, SDRuno, SDR++, hackrf_transfer, rtl_433, URH, KiwiSDR, SatDump and SigDigger write it.

  Output:
    Complex samples, with rx_rate, rx_freq and rx_time tags. Audio comes at half its rate, centred on a quarter of it.

  Parameters:
    File: - is standard input.
    Format: for a file whose name doesn't say what it holds, such as .raw, .iq or .bin.
    Sample Rate, Center Frequency: 0 takes them from the file or its name.
    Start, Duration: the stretch to play. A duration of 0 plays to the end.
    Swap I and Q: mirrors the spectrum. Audio is then a lower sideband.
    Stereo WAV Holds: for a file whose name and channels don't show it.
    Channel: which to play of a recording with several, from 0. Leave -1 for a recording with one.

file_format: 1
