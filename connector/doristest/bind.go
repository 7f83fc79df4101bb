package doristest

import (
	"fmt"
	"slices"
)

// An operand is an expression whose names and types have been checked.
type operand struct {
	typ  dataType
	eval func(row []value) (value, error)
}

func constant(t dataType, v value) operand {
	return operand{t, func([]value) (value, error) { return v, nil }}
}

// slot is the operand that reads one position of the row.
func slot(t dataType, i int) operand {
	return operand{t, func(row []value) (value, error) { return row[i], nil }}
}

// as converts the operand's values to a type that takes them.
func (o operand) as(t dataType) operand {
	if o.typ == t {
		return o
	}
	return operand{t, func(row []value) (value, error) {
		v, err := o.eval(row)
		v, _ = t.convert(v, o.typ)
		return v, err
	}}
}

func evalAll(operands []operand, row []value) ([]value, error) {
	values := make([]value, len(operands))
	for i, o := range operands {
		var err error
		if values[i], err = o.eval(row); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// A scope gives names their meaning.
type scope struct {
	session *session
	// resolve, if set, is offered every expression first. It returns the zero
	// operand for those that it leaves to bind.
	resolve func(*expr) (operand, error)
}

func (s scope) bind(e *expr) (operand, error) {
	if s.resolve != nil {
		if o, err := s.resolve(e); o.eval != nil || err != nil {
			return o, err
		}
	}
	args, err := s.bindAll(e.args)
	if err != nil {
		return operand{}, err
	}
	switch e.kind {
	case exprLiteral:
		return constant(e.typ, e.value), nil
	case exprColumn:
		return operand{}, unknownColumn(e.name)
	case exprVariable:
		text, err := s.session.variable(e.name)
		return constant(stringType, text), err
	case exprCast:
		if !e.typ.takes(args[0].typ) {
			return operand{}, fmt.Errorf("cannot cast %s to %s", args[0].typ, e.typ)
		}
		if e.typ.kind == kindChar || e.typ.kind == kindVarchar && e.typ.size < maxVarchar {
			return operand{}, unsupported("a cast to %s: use STRING", e.typ)
		}
		return args[0].as(e.typ), nil
	}
	switch e.name {
	case "=", "!=", "<>", "<", "<=", ">", ">=", "<=>":
		return comparison(e.name, args[0], args[1])
	case "in":
		if len(args) > 1 {
			return s.membership(args[0], args[1:])
		}
	case "ifnull":
		return ifNull(args)
	}
	f, ok := functions[e.name]
	if !ok {
		return operand{}, unsupported("the function %s here", e.name)
	}
	return f.bind(s.session.cluster, e.name, args)
}

func (s scope) bindAll(exprs []*expr) ([]operand, error) {
	operands := make([]operand, len(exprs))
	for i, e := range exprs {
		var err error
		if operands[i], err = s.bind(e); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

func unknownColumn(name string) error {
	return dorisErrorf("Unknown column '%s' in 'table list'", name)
}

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

func comparison(op string, a, b operand) (operand, error) {
	t, err := comparedAs(a.typ, b.typ)
	pair := []operand{a.as(t), b.as(t)}
	if a.typ.isExact() && b.typ.isExact() {
		pair = []operand{a, b}
	}
	return operand{booleanType, func(row []value) (value, error) {
		v, err := evalAll(pair, row)
		if err != nil || op != "<=>" && (v[0] == nil || v[1] == nil) {
			return nil, err
		}
		switch order := compare(v[0], v[1]); {
		case order < 0:
			return truth(op == "<" || op == "<=" || op == "!=" || op == "<>"), nil
		case order > 0:
			return truth(op == ">" || op == ">=" || op == "!=" || op == "<>"), nil
		}
		return truth(op == "=" || op == "<=" || op == ">=" || op == "<=>"), nil
	}}, err
}

// membership is IN. Its subject is evaluated once, however long the list.
func (s scope) membership(subject operand, items []operand) (operand, error) {
	matches := make([]operand, len(items))
	for i, item := range items {
		var err error
		if matches[i], err = comparison("=", slot(subject.typ, 0), slot(item.typ, 1+i)); err != nil {
			return operand{}, err
		}
	}
	anyMatch, err := functions["or"].bind(s.session.cluster, "or", matches)
	all := append([]operand{subject}, items...)
	return operand{booleanType, func(row []value) (value, error) {
		values, err := evalAll(all, row)
		if err != nil {
			return nil, err
		}
		return anyMatch.eval(values)
	}}, err
}

func ifNull(args []operand) (operand, error) {
	if len(args) != 2 || !args[0].typ.takes(args[1].typ) {
		return operand{}, signatureError("ifnull", args)
	}
	t := args[0].typ
	if t.kind == kindNull {
		return args[1], nil
	}
	return operand{t, func(row []value) (value, error) {
		v, err := evalAll(args, row)
		if err != nil {
			return nil, err
		}
		if v[0] != nil {
			return v[0], nil
		}
		out, exact := t.convert(v[1], args[1].typ)
		if !exact || out == nil && v[1] != nil {
			return nil, unsupported("ifnull with a second argument that is no %s", t)
		}
		return out, nil
	}}, nil
}

// maxResult bounds the text that a function returns, which nesting can double
// at each level.
const maxResult = 1 << 28

// A function is a scalar function or a logical operator.
type function struct {
	params   []dataType
	variadic bool // the last parameter may repeat
	result   dataType
	seesNull bool // otherwise a NULL argument gives NULL
	apply    func(c *Cluster, args []value) (value, error)
}

func (f function) bind(c *Cluster, name string, args []operand) (operand, error) {
	if len(args) < len(f.params) || len(args) > len(f.params) && !f.variadic {
		return operand{}, signatureError(name, args)
	}
	converted := make([]operand, len(args))
	for i, arg := range args {
		param := f.params[min(i, len(f.params)-1)]
		if !param.takes(arg.typ) {
			return operand{}, signatureError(name, args)
		}
		converted[i] = arg.as(param)
	}
	return operand{f.result, func(row []value) (value, error) {
		values, err := evalAll(converted, row)
		if err != nil || !f.seesNull && slices.Contains(values, nil) {
			return nil, err
		}
		v, err := f.apply(c, values)
		if text, _ := v.(string); len(text) > maxResult {
			return nil, unsupported("a result of %s over %d bytes", name, maxResult)
		}
		return v, err
	}}, nil
}

func signatureError(name string, args []operand) error {
	types := make([]dataType, len(args))
	for i, arg := range args {
		types[i] = arg.typ
	}
	return dorisErrorf("Can not find the compatibility function signature: %s%v", name, types)
}
