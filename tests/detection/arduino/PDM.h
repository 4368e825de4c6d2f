// Stand-ins for Arduino and its PDM library. The microphone is standard input, and the user types "1".

#include <cctype>
#include <cstdint>
#include <cstdio>
#include <iostream>

inline bool isDigit(int character) { return std::isdigit(character); }
inline bool isSpace(int character) { return std::isspace(character); }
inline void delay(int) {}

struct {
    const char *typed = "1\n";
    void begin(long) {}
    int read() { return *typed ? *typed++ : -1; }
    template <class T> void print(T value) { std::cout << value; }
    template <class T> void println(T value) { std::cout << value << '\n'; }
} Serial;

struct {
    void (*handler)();
    size_t available;
    void onReceive(void (*given)()) { handler = given; }
    int begin(int channels, long rate) { return channels == 1 && rate == 16000; }
    int read(void *buffer, size_t size)
    {
        size = std::fread(buffer, 1, size < available ? size : available, stdin);
        available -= size;
        return static_cast<int>(size);
    }
} PDM;

void setup();
void loop();

int main()
{
    setup();
    loop();
    while (!std::feof(stdin)) {
        PDM.available = 512;
        PDM.handler();
        loop();
    }
}
