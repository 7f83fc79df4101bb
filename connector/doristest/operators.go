package doristest

import (
	"fmt"
	"math/big"
	"slices"
)

// comparedAs returns the type in which values of two types are compared.
func comparedAs(a, b dataType) (dataType, error) {
	switch {
	case a.isSketch() || b.isSketch():
		return a, fmt.Errorf("cannot compare %s with %s", a, b)
	case a.isTime() || b.isTime():
		return dataType{kind: kindDateTime, scale: maxTimeScale}, nil
	case a.isFloat() || b.isFloat():
		return doubleType, nil
	case a.isExact() || b.isExact():
		return dataType{kindDecimal, 3 * maxPrecision, maxPrecision}, nil
	}
	return stringType, nil
}

// alike converts two operands so that compare and appendKey can take both.
func alike(a, b operand) (operand, operand, error) {
	if a.typ.isExact() && b.typ.isExact() {
		return a, b, nil
	}
	t, err := comparedAs(a.typ, b.typ)
	return a.as(t), b.as(t), err
}

// pairwise evaluates two operands and combines them.
func pairwise(result dataType, a, b operand, combine func(x, y value) (value, error)) operand {
	return operand{typ: result, eval: func(row []value) (value, error) {
		x, err := a.eval(row)
		if err != nil {
			return nil, err
		}
		y, err := b.eval(row)
		if err != nil {
			return nil, err
		}
		return combine(x, y)
	}}
}

func comparison(op string, a, b operand) (operand, error) {
	a, b, err := alike(a, b)
	return pairwise(booleanType, a, b, func(x, y value) (value, error) {
		if op != "<=>" && (x == nil || y == nil) {
			return nil, nil
		}
		switch order := compare(x, y); {
		case order < 0:
			return truth(op == "<" || op == "<=" || op == "!=" || op == "<>"), nil
		case order > 0:
			return truth(op == ">" || op == ">=" || op == "!=" || op == "<>"), nil
		}
		return truth(op == "=" || op == "<=" || op == ">=" || op == "<=>"), nil
	}), err
}

// membership is IN. Its list is evaluated once and searched, however long it is.
func (s scope) membership(e *expr) (operand, error) {
	subject, err := s.bind(e.args[0])
	if err != nil {
		return operand{}, err
	}
	items, err := scope{session: s.session}.bindAll(e.args[1:])
	if err != nil {
		return operand{}, fmt.Errorf("doristest takes only constants in the list of IN: %w", err)
	}
	first := items[max(0, slices.IndexFunc(items, func(o operand) bool { return o.typ.kind != kindNull }))]
	converted, first, err := alike(subject, first)
	if err != nil {
		return operand{}, err
	}
	members := make([]value, len(items))
	for i, item := range items {
		if !first.typ.takes(item.typ) {
			return operand{}, fmt.Errorf("cannot compare %s with %s", subject.typ, item.typ)
		}
		if t, _ := comparedAs(converted.typ, first.typ); !t.isExact() || !item.typ.isExact() {
			item = item.as(t)
		}
		if members[i], err = item.eval(nil); err != nil {
			return operand{}, err
		}
	}
	slices.SortFunc(members, compare)
	return operand{typ: booleanType, eval: func(row []value) (value, error) {
		v, err := converted.eval(row)
		_, found := slices.BinarySearchFunc(members, v, compare)
		if v == nil || !found && members[0] == nil {
			return nil, err
		}
		return truth(found), err
	}}, nil
}

// arithmetic is +, -, *, DIV and % on integers, and + and - on floats. Division
// by zero gives NULL.
func arithmetic(op string, a, b operand) (operand, error) {
	if t, _ := comparedAs(a.typ, b.typ); t == doubleType && (op == "+" || op == "-") {
		return pairwise(t, a.as(t), b.as(t), func(x, y value) (value, error) {
			switch {
			case x == nil || y == nil:
				return nil, nil
			case op == "+":
				return x.(float64) + y.(float64), nil
			}
			return x.(float64) - y.(float64), nil
		}), nil
	}
	if a.typ.bits() == 0 || b.typ.bits() == 0 {
		return operand{}, unsupported("%s %s %s", a.typ, op, b.typ)
	}
	result := bigIntType
	if a.typ.kind == kindLargeInt || b.typ.kind == kindLargeInt {
		result.kind = kindLargeInt
	}
	apply := map[string]func(z, x, y *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "div": (*big.Int).Quo, "%": (*big.Int).Rem,
	}[op]
	return pairwise(result, a, b, func(x, y value) (value, error) {
		if x == nil || y == nil || y == integer(0) && (op == "div" || op == "%") {
			return nil, nil
		}
		return wrap(exactValue(new(big.Rat).SetInt(apply(new(big.Int), rational(x).Num(), rational(y).Num()))), result.bits()), nil
	}), nil
}

// like matches text against a pattern with % and _, which a backslash escapes.
func like(text, pattern string) bool {
	t, p := []rune(text), []rune(pattern)
	retryText, retryPattern := 0, -1 // where to go on if the last % must take more
	for i, j := 0, 0; i < len(t) || j < len(p); {
		escaped := j+1 < len(p) && p[j] == '\\'
		switch {
		case j < len(p) && p[j] == '%':
			j++
			retryText, retryPattern = i, j
		case i < len(t) && escaped && p[j+1] == t[i]:
			i, j = i+1, j+2
		case i < len(t) && j < len(p) && !escaped && (p[j] == '_' || p[j] == t[i]):
			i, j = i+1, j+1
		case retryPattern >= 0 && retryText < len(t):
			retryText++
			i, j = retryText, retryPattern
		default:
			return false
		}
	}
	return true
}
