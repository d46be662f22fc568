// Stands in for librtlsdr, libhackrf and libairspy through LD_PRELOAD, so that the real Soapy modules run with no radio.
// Each call that would reach the hardware is a line NAME=VALUE in the file that USB_LOG names. The streams are silence.
// TUNER=1 makes the RTL-SDR's tuner an E4000, which has a gap in its range, and TUNER=6 makes it a Blog V4.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char device, samples[1 << 19];
static uint32_t frequency, rate;
static _Atomic int streaming, cancelled;
static pthread_t thread;
static int (*callback)(void*);

static int note(const char* name, double value)
{
    FILE* file = fopen(getenv("USB_LOG"), "a");
    fprintf(file, "%s=%.0f\n", name, value);
    return fclose(file);
}
static void* stream(void* transfer)
{
    while (streaming && !callback(transfer))
        usleep(10000);
    return NULL;
}
static int start(int (*function)(void*), void* transfer)
{
    callback = function, streaming = 1;
    return pthread_create(&thread, NULL, stream, transfer);
}
static int stop(void) { return __atomic_exchange_n(&streaming, 0, __ATOMIC_SEQ_CST) && pthread_join(thread, NULL); }

#define NOTED(library, name, type) int library##_set_##name(void* d, type value) { return note(#name, value); }
#define RETURNS(name, value) int name(void) { return value; }
#define OPENS(name) int name(void** d) { *d = &device; return 0; }

OPENS(rtlsdr_open) RETURNS(rtlsdr_close, 0) RETURNS(rtlsdr_get_device_count, 1) RETURNS(rtlsdr_get_index_by_serial, 0)
RETURNS(rtlsdr_reset_buffer, 0) RETURNS(rtlsdr_get_freq_correction, 0) RETURNS(rtlsdr_set_freq_correction, -2)
RETURNS(rtlsdr_get_center_freq, frequency) RETURNS(rtlsdr_get_sample_rate, rate) RETURNS(rtlsdr_get_tuner_gain, 0)
RETURNS(rtlsdr_get_tuner_type, atoi(getenv("TUNER"))) RETURNS(rtlsdr_cancel_async, (cancelled = 1, 0))
NOTED(rtlsdr, agc_mode, int) NOTED(rtlsdr, bias_tee, int) NOTED(rtlsdr, direct_sampling, int) NOTED(rtlsdr, testmode, int)
NOTED(rtlsdr, offset_tuning, int) NOTED(rtlsdr, tuner_bandwidth, uint32_t) NOTED(rtlsdr, tuner_gain, int)
NOTED(rtlsdr, tuner_gain_mode, int) NOTED(rtlsdr, tuner_if_gain, int)
const char* rtlsdr_get_device_name(void) { return "stand-in"; }
int rtlsdr_get_device_usb_strings(int index, char* maker, char* product, char* serial)
{
    strcpy(maker, "a"), strcpy(product, rtlsdr_get_tuner_type() == 6 ? "Blog V4" : "b"), strcpy(serial, getenv("TUNER")); // the module caches a serial's tuner
    return 0;
}
int rtlsdr_get_tuner_gains(void* d, int* gains) { return gains ? gains[0] = 0, gains[1] = 496, 2 : 2; }
int rtlsdr_set_sample_rate(void* d, uint32_t value) { return note("sample_rate", rate = value); }
int rtlsdr_set_center_freq(void* d, uint32_t value)
{
    const int in_gap = rtlsdr_get_tuner_type() == 1 && value > 1100e6 && value < 1250e6;
    return in_gap ? frequency = 0, -1 : note("freq", frequency = value);
}
int rtlsdr_read_async(void* d, void (*deliver)(char*, uint32_t, void*), void* context, uint32_t count, uint32_t length)
{
    while (!cancelled)
        deliver(samples, length, context), usleep(1000);
    return cancelled = 0;
}

RETURNS(hackrf_init, 0) RETURNS(hackrf_exit, 0) RETURNS(hackrf_close, 0) RETURNS(hackrf_device_list_free, 0)
RETURNS(hackrf_board_id_read, 0) RETURNS(hackrf_si5351c_read, 0) RETURNS(hackrf_is_streaming, streaming)
RETURNS(hackrf_stop_rx, stop())
NOTED(hackrf, amp_enable, uint8_t) NOTED(hackrf, antenna_enable, uint8_t) NOTED(hackrf, freq, uint64_t)
NOTED(hackrf, baseband_filter_bandwidth, uint32_t) NOTED(hackrf, sample_rate, double)
int hackrf_set_lna_gain(void* d, uint32_t value) { return value > 40 ? -2 : note("lna_gain", value & ~7); }
int hackrf_set_vga_gain(void* d, uint32_t value) { return value > 62 ? -2 : note("vga_gain", value & ~1); }
int hackrf_open_by_serial(const char* serial, void** d) { return *d = &device, 0; }
int hackrf_device_list_open(void* list, int index, void** d) { return *d = &device, 0; }
int hackrf_version_string_read(void* d, char* text) { return *text = 0; }
int hackrf_board_partid_serialno_read(void* d, void* numbers) { return memset(numbers, 1, 24), 0; }
void* hackrf_device_list(void)
{
    static struct { void *serials, *boards, *indices; int count; } list = {.count = 1};
    return &list;
}
int hackrf_start_rx(void* d, int (*function)(void*), void* context)
{
    static struct { void *device, *buffer; int length, valid; void *rx, *tx; } transfer = {0, samples, 1 << 18, 1 << 18};
    return transfer.rx = context, start(function, &transfer);
}

OPENS(airspy_open) OPENS(airspy_open_sn) RETURNS(airspy_close, 0) RETURNS(airspy_set_sample_type, 0)
RETURNS(airspy_is_streaming, streaming) RETURNS(airspy_stop_rx, stop())
NOTED(airspy, freq, uint32_t) NOTED(airspy, lna_agc, uint8_t) NOTED(airspy, mixer_agc, uint8_t) NOTED(airspy, packing, uint8_t)
NOTED(airspy, lna_gain, uint8_t) NOTED(airspy, mixer_gain, uint8_t) NOTED(airspy, vga_gain, uint8_t)
NOTED(airspy, rf_bias, uint8_t) NOTED(airspy, samplerate, uint32_t)
int airspy_list_devices(uint64_t* serials) { return *serials = 1; }
int airspy_get_samplerates(void* d, uint32_t* rates, uint32_t count)
{
    return count ? (rates[0] = 6000000, rates[1] = 3000000) : (*rates = 2), 0; // an Airspy Mini's
}
int airspy_start_rx(void* d, int (*function)(void*), void* context)
{
    static struct { void *device, *context, *samples; int count; uint64_t dropped; int type; } transfer = {0, 0, samples, 1 << 16};
    return transfer.context = context, start(function, &transfer);
}
