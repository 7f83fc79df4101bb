package main

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/types"
	"strings"
)

// dispatch returns the Go file that declares an architecture's assembly and
// chooses among it. It switches, because a call through a function value would
// move its callers' buffers to the heap.
func dispatch(kernels []kernel, arch string) string {
	var out strings.Builder
	out.WriteString("package simd\n")
	if arch != "" {
		out.WriteString("import \"unsafe\"\n")
	}
	fmt.Fprintf(&out, "const hasAssembly = %t\n", arch != "")
	for _, k := range kernels {
		typeParams, ret := "", ""
		if k.generic() {
			typeParams = "[T lane]"
		}
		signature := must(parser.ParseExpr(k.signature)).(*ast.FuncType)
		if signature.Results != nil {
			ret = "return "
		}
		variants := k.variants(arch)

		fmt.Fprintf(&out, "\nfunc %sVector%s%s {\n", k.name, typeParams, strings.TrimPrefix(k.signature, "func"))
		if len(variants) > 0 {
			out.WriteString("switch {\n")
			for _, v := range variants {
				fmt.Fprintf(&out, "case %s:\n%s%s(%s)\n", v.condition(), ret, v.symbol(), v.arguments(signature))
			}
			out.WriteString("}\n")
		}
		if ret != "" {
			out.WriteString("return\n")
		}
		out.WriteString("}\n")
		for _, v := range variants {
			fmt.Fprintf(&out, "\n//go:noescape\nfunc %s%s\n", v.symbol(), strings.TrimPrefix(v.declared(), "func"))
		}
	}
	return string(must(format.Source([]byte(out.String()))))
}

func (v variant) condition() string {
	if v.generic() {
		return fmt.Sprintf("unsafe.Sizeof(T(0)) == %d && active == %s", v.bits/8, v.level)
	}
	return "active == " + string(v.level)
}

// arguments passes the parameters on, with T converted to the lane's type.
func (v variant) arguments(signature *ast.FuncType) string {
	var args []string
	for _, param := range signature.Params.List {
		for _, name := range param.Names {
			switch types.ExprString(param.Type) {
			case "T":
				args = append(args, fmt.Sprintf("uint%d(%s)", v.bits, name))
			case "[]T":
				args = append(args, fmt.Sprintf("view[uint%d](%s)", v.bits, name))
			default:
				args = append(args, name.Name)
			}
		}
	}
	return strings.Join(args, ", ")
}
