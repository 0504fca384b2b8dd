// A program to profile: long names that differ only at their ends, many functions, a deep stack.
#include <ctime>
#include <map>
#include <string>
#include <vector>

namespace numerics
{

volatile double sink;

__attribute__((always_inline)) inline void spin(double seconds)
{
    for (std::clock_t end = std::clock() + seconds * CLOCKS_PER_SEC; std::clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink = sink + 1;
}

template <class Matrix, class Preconditioner> struct ConjugateGradient {
    static void setup()
    {
        spin(0.2);
    }
    static void apply()
    {
        spin(0.5);
    }
};

template <int N> void stage()
{
    spin(0.002);
    if constexpr (N > 0)
        stage<N - 1>();
}

void größe_漢字()
{
    spin(0.1);
}

} // namespace numerics

int main()
{
    using Solver = numerics::ConjugateGradient<std::map<std::string, double>, std::vector<float>>;

    Solver::setup();
    Solver::apply();
    numerics::stage<99>();
    numerics::größe_漢字();
}
