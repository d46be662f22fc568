// A SoapySDR radio that plays a cf32 file over and over, at its sample rate: driver=amctest,path=FILE
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <fstream>
#include <thread>

class Radio : public SoapySDR::Device {
    std::ifstream file;
    double rate = 1e6, frequency = 0;

public:
    explicit Radio(const std::string& path) : file(path, std::ios::binary) {}
    size_t getNumChannels(int) const override { return 1; }
    std::vector<std::string> getStreamFormats(int, size_t) const override { return {SOAPY_SDR_CF32}; }
    SoapySDR::RangeList getSampleRateRange(int, size_t) const override { return {{1e3, 3e6}}; }
    void setSampleRate(int, size_t, double value) override { rate = value; }
    double getSampleRate(int, size_t) const override { return rate; }
    void setFrequency(int, size_t, double value, const SoapySDR::Kwargs&) override { frequency = value; }
    double getFrequency(int, size_t) const override { return frequency; }
    SoapySDR::Stream* setupStream(int, const std::string&, const std::vector<size_t>&, const SoapySDR::Kwargs&) override
    {
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }
    int activateStream(SoapySDR::Stream*, int, long long, size_t) override { return 0; }
    int readStream(SoapySDR::Stream*, void* const* buffers, size_t wanted, int&, long long&, long) override
    {
        if (file.peek() == EOF) {
            file.clear();
            file.seekg(0);
        }
        const int count = file.read(static_cast<char*>(buffers[0]), 8 * std::min<size_t>(wanted, 8192)).gcount() / 8;
        file.clear();
        std::this_thread::sleep_for(std::chrono::duration<double>(count / rate));
        return count;
    }
};

static SoapySDR::Registry registration(
    "amctest",
    [](const SoapySDR::Kwargs& args) { return args.count("path") ? SoapySDR::KwargsList{args} : SoapySDR::KwargsList{}; },
    [](const SoapySDR::Kwargs& args) -> SoapySDR::Device* { return new Radio(args.at("path")); },
    SOAPY_SDR_ABI_VERSION);
