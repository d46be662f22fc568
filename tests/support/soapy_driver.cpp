// A SoapySDR radio that plays a cf32 file over and over, in real time: driver=amctest,path=FILE
//
//   air=HZ       The frequency of the file's centre. Tuned elsewhere, the radio hears the file shifted, or else noise.
//   ppm=N        Its oscillator is off by this much.
//   fault=KIND   After `at` seconds (0.3), for `lasting` seconds (0.5): `stall` holds the samples back, and
//                `unplug` ends the stream for good. `overflow_in_pause` reports an overflow after each pause.
//   stages=LIST  Its gain stages, as NAME:LOW:HIGH/NAME:LOW:HIGH. `agc=0` takes its AGC away.
//   filters=LIST Its analogue bandwidths, as LOW:HIGH/LOW:HIGH.
//   counter=1    It has a hardware time that counts from 0, as an RTL-SDR claims to.
//   log=FILE     Takes a line for each setting that is written. It pauses while FILE.pause exists, and says so there.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <complex>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>
#include <utility>

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Sample = std::complex<float>;

class Radio : public SoapySDR::Device {
    SoapySDR::Kwargs args;
    std::vector<Sample> recording, noise;
    std::atomic<double> rate{1e6}, frequency{0}, bandwidth{0};
    std::map<std::string, double> gains;
    Clock::time_point started;
    double played = 0, phase = 0; // seconds, and cycles
    size_t position = 0;
    bool faulted = false, has_paused = false;

    double number(const std::string& key, double otherwise) const
    {
        return args.count(key) ? std::stod(args.at(key)) : otherwise;
    }
    std::vector<std::pair<std::string, SoapySDR::Range>> ranges(const std::string& key, std::string text) const
    {
        text = args.count(key) ? args.at(key) : text;
        std::replace_if(text.begin(), text.end(), [](char c) { return c == ':' || c == '/'; }, ' ');
        std::istringstream words(text);
        std::vector<std::pair<std::string, SoapySDR::Range>> found;
        std::string name;
        for (double low, high; (key != "stages" || words >> name) && words >> low >> high;)
            found.push_back({name, {low, high}});
        return found;
    }
    double elapsed() const { return Seconds(Clock::now() - started).count(); }
    void note(const std::string& key, const std::string& value)
    {
        std::ofstream(args["log"], std::ios::app) << key << "=" << value << "\n";
    }
    int fault(long timeout_us)
    {
        const double end = played + number("lasting", 0.5);
        if (args["fault"] == "unplug" || (args["fault"] == "stall" && elapsed() < end)) {
            std::this_thread::sleep_for(std::chrono::microseconds(std::min(timeout_us, 100000L)));
            return SOAPY_SDR_TIMEOUT;
        }
        faulted = true;
        return 0;
    }

public:
    explicit Radio(const SoapySDR::Kwargs& given) : args(given), noise(1 << 18)
    {
        std::ifstream file(args["path"], std::ios::binary | std::ios::ate);
        recording.resize(file.tellg() / sizeof(Sample));
        file.seekg(0).read(reinterpret_cast<char*>(recording.data()), recording.size() * sizeof(Sample));
        std::mt19937 generator;
        std::normal_distribution<float> normal(0, 0.007f);
        std::generate(noise.begin(), noise.end(), [&] { return Sample{normal(generator), normal(generator)}; });
    }
    size_t getNumChannels(int) const override { return 1; }
    std::vector<std::string> getStreamFormats(int, size_t) const override { return {SOAPY_SDR_CF32}; }
    SoapySDR::ArgInfoList getStreamArgsInfo(int, size_t) const override
    {
        SoapySDR::ArgInfo info;
        info.key = "bufflen"; // newer RTL-SDR blocks of GRC give it
        return {info};
    }
    SoapySDR::RangeList getSampleRateRange(int, size_t) const override { return {{1e3, 8e6}}; }
    SoapySDR::RangeList getBandwidthRange(int, size_t) const override
    {
        SoapySDR::RangeList found;
        for (const auto& each : ranges("filters", ""))
            found.push_back(each.second);
        return found;
    }
    void setBandwidth(int, size_t, double value) override { note("bandwidth", std::to_string(bandwidth = value)); }
    double getBandwidth(int, size_t) const override { return bandwidth; }
    bool hasHardwareTime(const std::string&) const override { return args.count("counter"); }
    void setSampleRate(int, size_t, double value) override { rate = value; }
    double getSampleRate(int, size_t) const override { return rate; }
    SoapySDR::RangeList getFrequencyRange(int, size_t) const override { return {{24e6, 1766e6}}; }
    void setFrequency(int, size_t, double value, const SoapySDR::Kwargs&) override { frequency = value; }
    double getFrequency(int, size_t) const override { return frequency; }
    std::vector<std::string> listGains(int, size_t) const override
    {
        std::vector<std::string> names;
        for (const auto& each : ranges("stages", "TUNER:0:50"))
            names.push_back(each.first);
        return names;
    }
    SoapySDR::Range getGainRange(int, size_t, const std::string& name) const override
    {
        const auto stages = ranges("stages", "TUNER:0:50");
        return std::find_if(stages.begin(), stages.end(), [&](auto& each) { return each.first == name; })->second;
    }
    void setGain(int, size_t, const std::string& name, double value) override { note(name, std::to_string(gains[name] = value)); }
    double getGain(int, size_t, const std::string& name) const override { return gains.at(name); }
    bool hasGainMode(int, size_t) const override { return number("agc", 1); }
    void setGainMode(int, size_t, bool automatic) override { note("agc", std::to_string(automatic)); }
    std::vector<std::string> listAntennas(int, size_t) const override { return {"RX", "LOOP"}; }
    void setAntenna(int, size_t, const std::string& name) override { note("antenna", name); }
    SoapySDR::ArgInfoList getSettingInfo() const override
    {
        SoapySDR::ArgInfo info;
        info.key = "biastee", info.value = "false", info.type = SoapySDR::ArgInfo::BOOL;
        return {info};
    }
    void writeSetting(const std::string& key, const std::string& value) override { note(key, value); }
    SoapySDR::Stream* setupStream(int, const std::string&, const std::vector<size_t>&, const SoapySDR::Kwargs&) override
    {
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }
    size_t getStreamMTU(SoapySDR::Stream*) const override { return 8192; }
    int activateStream(SoapySDR::Stream*, int, long long, size_t) override
    {
        started = Clock::now(), played = 0;
        note("started", std::to_string(Seconds(std::chrono::system_clock::now().time_since_epoch()).count()));
        return 0;
    }
    int readStream(SoapySDR::Stream*, void* const* buffers, size_t wanted, int&, long long& time_ns, long timeout_us) override
    {
        if (std::ifstream(args["log"] + ".pause")) {
            std::ofstream(args["log"] + ".pause", std::ios::in) << "paused";
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
            has_paused = true;
            return SOAPY_SDR_TIMEOUT;
        }
        if (std::exchange(has_paused, false) && args["fault"] == "overflow_in_pause")
            return SOAPY_SDR_OVERFLOW;
        if (!faulted && played >= number("at", 0.3))
            if (const int result = fault(timeout_us))
                return result;
        time_ns = played * 1e9;
        const size_t count = std::min<size_t>(wanted, 8192);
        const double tuned = frequency * (1 + number("ppm", 0) / 1e6);
        const double shift = (number("air", tuned) - tuned) / rate;
        // The file's signals must lie within a tenth of the rate of its centre, or they would wrap around the edge.
        const auto& heard = std::abs(shift) < 0.45 ? recording : noise;
        std::complex<double> turn = std::polar(1.0, 2 * M_PI * phase), step = std::polar(1.0, 2 * M_PI * shift);
        for (size_t n = 0; n < count; n++, turn *= step)
            static_cast<Sample*>(buffers[0])[n] = heard[position++ % heard.size()] * Sample(turn);
        phase = std::fmod(phase + shift * count, 1), played += count / rate;
        std::this_thread::sleep_until(started + Seconds(played));
        return count;
    }
};

static SoapySDR::Registry registration(
    "amctest",
    [](const SoapySDR::Kwargs& args) { return args.count("path") ? SoapySDR::KwargsList{args} : SoapySDR::KwargsList{}; },
    [](const SoapySDR::Kwargs& args) -> SoapySDR::Device* { return new Radio(args); },
    SOAPY_SDR_ABI_VERSION);
