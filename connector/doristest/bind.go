package doristest

import (
	"fmt"
	"slices"
	"time"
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
	if e.kind == exprCall && e.name == "in" && len(e.args) > 1 {
		return s.membership(e)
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
		if from := args[0]; from.typ.isFloat() && e.typ.isText() {
			return operand{e.typ, func(row []value) (value, error) {
				v, err := from.eval(row)
				text, _ := s.session.cell(v, from.typ) // only a sketch can fail
				return text, err
			}}, nil
		}
		return args[0].as(e.typ), nil
	}
	switch e.name {
	case "=", "!=", "<>", "<", "<=", ">", ">=", "<=>":
		return comparison(e.name, args[0], args[1])
	case "+", "-", "*", "%", "div":
		if len(args) == 2 {
			return arithmetic(e.name, args[0], args[1])
		}
	case "database":
		if len(args) == 0 {
			return constant(stringType, s.session.db), nil
		}
	case "now":
		if len(args) == 0 {
			return constant(dataType{kind: kindDateTime}, s.session.cluster.now.UTC().Truncate(time.Second)), nil
		}
	case "hll_from_base64", "hll_to_base64":
		if s.session.cluster.version < v2_1 {
			return operand{}, dorisErrorf("Can not found function '%s'", e.name)
		}
	case "ifnull":
		return ifNull(args)
	}
	f := lookUpFunction(e.name)
	if f.apply == nil {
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
