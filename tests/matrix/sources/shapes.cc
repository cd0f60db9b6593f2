#include "sites.h"

namespace geo
{
template <typename T> struct Box {
	T side;

	APART T area(int scale) const // function: geo::Box<long>::area(int) const
	{
		return site_19(scale) + half(); // inlines: geo::Box<long>::half() const
	}

	__attribute__((always_inline)) T half() const // function: geo::Box<long>::half() const
	{
		return site_20(int(side)) / 2;
	}
};

struct Shape {
	int corners;
	APART explicit Shape(int count);
	APART int operator+(const Shape &other) const;
};

Shape::Shape(int count) // function: geo::Shape::Shape(int)
{
	corners = site_21(count);
}

// function: geo::Shape::operator+(geo::Shape const&) const
int Shape::operator+(const Shape &other) const
{
	return site_22(corners) + other.corners;
}

namespace
{
APART int hidden(int value, char unit) // function: geo::(anonymous namespace)::hidden(int, char)
{
	return site_23(value) + unit;
}
} // namespace

/* This has no code of its own, yet its description holds that of the lambda, which has. */
INLINE int with_lambda(int value)
{
	// function: geo::with_lambda(int)::*::operator()(int) const
	auto lambda = [](int other) APART { return site_24(other) + 1; };
	return lambda(value) + 1;
}
} // namespace geo

APART int other_language(int value) // function: other_language
{
	geo::Box<long> box = { input };
	geo::Shape shape(value);

	value += int(box.area(value)) + (shape + shape);
	value += geo::hidden(value, char(input)) + geo::with_lambda(value);
	return site_25(value) + 1;
}
